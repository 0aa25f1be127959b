"""Reading and search with the model of recipe `facts`."""
