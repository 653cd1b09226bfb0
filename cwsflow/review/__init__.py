"""The review page: its server, and its HTML, CSS and JavaScript in static/."""
