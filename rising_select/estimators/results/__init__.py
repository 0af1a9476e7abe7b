"""What a race leaves behind: tables, reports and warnings."""
