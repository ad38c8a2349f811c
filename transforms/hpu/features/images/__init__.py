"""Images, video and other media in a prompt."""
