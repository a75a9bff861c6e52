"""These tests need the extras. Their libraries call home unless told not to before any import."""

import os

os.environ.update(
    DEEPEVAL_TELEMETRY_OPT_OUT="1",
    DEEPEVAL_DISABLE_DOTENV="1",
    DEEPEVAL_UPDATE_WARNING_OPT_IN="0",
    HAYSTACK_TELEMETRY_ENABLED="False",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    HF_EVALUATE_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
)
