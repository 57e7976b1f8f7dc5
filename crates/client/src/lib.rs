//! A typed client for the paceline API that keeps within its budget.
