"""`redescent init`: looks at a user's files, and writes a first config for them."""
