"""What is asked for, the plan, and their critics. It may import `workflow` and what it may."""
