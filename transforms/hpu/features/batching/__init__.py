"""Requests that join the batch, wait, are preempted or come again."""
