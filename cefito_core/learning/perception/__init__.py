"""From recorded pictures to the variables of a cell, and to the networks that read them."""
