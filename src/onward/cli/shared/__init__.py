"""What the commands about workflows and jobs have in common."""
