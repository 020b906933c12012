"""What people look at: the HTML report, the parse page and the Grafana boards."""
