"""What a run looks like: one description of each kind, shown in a terminal, Markdown or HTML."""
