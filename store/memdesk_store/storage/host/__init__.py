"""Where a store lives: its folders and addresses, owner-only files, connections and locks."""
