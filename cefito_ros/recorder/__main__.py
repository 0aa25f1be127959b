"""`python -m cefito_ros.recorder`."""

from cefito_ros.recorder.node import main

main()
