"""What the nodes share: camera, images, parameters and spinning."""
