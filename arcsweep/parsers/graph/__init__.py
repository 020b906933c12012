"""What the neural graph parsers share. They differ in how they give each word a vector in its context."""
