"""Reading logs, cost tables, scrapes and recordings. Only logs and cost tables need pandas."""
