"""A walk of landings and removals, with disasters on the way. Plain git is the judge."""
