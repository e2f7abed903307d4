"""The lines of the table. Each module measures one kind of work, and checks that it was done."""
