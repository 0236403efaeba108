"""What is known of each programming language. It may import `workspace` and all below it."""
