"""Results, and their exports."""
