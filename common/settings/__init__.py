"""What a user can set, as frozen models that refuse unknown keys."""
