"""Events as the entries of a conversation. No widget is made here."""
