"""What is stored about people: their accounts, groups, absences and sign-ins."""
