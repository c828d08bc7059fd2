"""The simulation study of Burdick and Murray 2013: its cases, and how one is solved and scored."""
