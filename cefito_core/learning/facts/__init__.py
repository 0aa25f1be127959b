"""Recipe `facts`: perception and operators put together as a bundle."""
