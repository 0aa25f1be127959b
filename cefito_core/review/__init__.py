"""`cefito review`: a local web page that shows what a bundle learned, and takes corrections."""
