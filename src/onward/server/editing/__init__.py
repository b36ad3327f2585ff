"""Changes to the files of the project and of its repositories."""
