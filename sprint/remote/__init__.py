"""A sprint whose branch and state live on a git remote, shared by any number of clones."""
