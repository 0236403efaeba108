"""All that front ends call. It may import `workflow` and all below it, and no front end."""
