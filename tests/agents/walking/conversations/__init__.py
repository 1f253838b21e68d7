"""A walk through the ways to change a conversation. What the model was sent is the judge."""
