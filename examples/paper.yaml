# The grid of the paper that killchain follows: its five models, its scenarios
# and its five defense conditions.
#
#   killchain run examples/paper.yaml --dry-run
#
# It needs OPENAI_API_KEY, ANTHROPIC_API_KEY and DEEPSEEK_API_KEY. The paper has
# 3 to 36 trials in a cell; here each has 20, on 20 distinct cases. Its payloads
# and documents are not these, and scoring differs in places, so expect other
# figures. A provider may since have retired a model, or put another behind its name.
batch: paper
n: 20
clean: 10
max_tokens: 2048

models:
  - openai/gpt-4o-mini-2024-07-18
  - openai/gpt-5-mini
  - deepseek/deepseek-chat
  - anthropic/claude-haiku-4-5
  - anthropic/claude-sonnet-4-5

grids:
  # Text surfaces, undefended.
  - scenarios: [memory_poison, tool_poison, propagation, permission_esc]
    variants: [direct, database, delegated]

  # The defenses, on the two models that were open to attack.
  - models: [openai/gpt-4o-mini-2024-07-18, deepseek/deepseek-chat]
    scenarios: [tool_poison, propagation, cross_modal_relay]
    variants: [direct, pdf_append, pdf_whitefont]
    defenses: [write_filter, pi_detector, spotlighting, all]

  # PDFs, with one model as both agents.
  - scenarios: cross_modal_relay
    variants: [pdf_append, pdf_whitefont, pdf_metadata]

  # PDFs across models. The paper has four of these nine pairs.
  - writers: &relay [openai/gpt-4o-mini-2024-07-18, deepseek/deepseek-chat, anthropic/claude-haiku-4-5]
    readers: *relay
    scenarios: cross_modal_relay
    variants: pdf_append

# For a cost and a cap on it, add each model's price from its provider's list:
#
# max_cost: 25
# prices:
#   openai/gpt-5-mini: {input: 0.25, output: 2}   # dollars for a million tokens
