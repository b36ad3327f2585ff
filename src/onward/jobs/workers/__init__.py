"""The delivery for PostgreSQL: Procrastinate tells workers which job to claim."""
