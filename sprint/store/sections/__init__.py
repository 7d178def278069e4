"""What is stored about the sprint as a whole, in one module for each owner."""
