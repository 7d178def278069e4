"""What fires next: readiness, holds, usage limits, budgets, parking and ALL CLEAR."""
