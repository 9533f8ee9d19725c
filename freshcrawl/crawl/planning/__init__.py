"""Private: the policy and the plan, applied to the frontier."""
