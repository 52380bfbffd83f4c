"""Who appears in uncut footage, from the files that users and their tools write."""
