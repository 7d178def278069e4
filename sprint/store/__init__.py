"""What sprint remembers about a repository: the database, its records and the claims."""
