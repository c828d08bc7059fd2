"""What users see of a result: tables, figures and the report."""
