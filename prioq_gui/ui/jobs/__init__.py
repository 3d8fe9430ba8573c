"""The Queue and Finished tabs, and the panel of the selected job."""
