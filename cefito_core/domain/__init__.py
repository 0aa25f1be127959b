"""What the cell is: objects, places, operators and their evidence. It knows no pictures."""
