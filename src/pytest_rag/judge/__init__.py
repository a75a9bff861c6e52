"""The one client for every call to a judge."""

KEY_VARIABLE = "PYTEST_RAG_JUDGE_API_KEY"
