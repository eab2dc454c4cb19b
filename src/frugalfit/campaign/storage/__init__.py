"""The campaign's file: its schema, migrations and tables."""
