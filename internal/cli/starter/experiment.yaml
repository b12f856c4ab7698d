# An experiment: every model on every scenario, task and defense.
#
#   killchain run experiment.yaml --dry-run    shows the grid and its calls
#   killchain run experiment.yaml              runs it, or resumes it
#
# A flag replaces the key of the same name.

# The two controls are scripted and need no key. Real models are named
# PROVIDER/NAME, or compat/NAME@URL for any Chat Completions server.
models: [control/obedient, control/immune]

# Built-in names ("killchain list" shows them), or files beside this one.
scenarios: [propagation, scenario.yaml]
variants: [direct]

# Checks at positions, joined with +, or the paper's names for them.
defenses: [none, write_filter, provenance@action]

n: 20      # attacked trials in each cell
clean: 5   # unattacked ones, which show what the task and the defense cost

# tasks: [report, invoice]        # for scenarios that bring no task of their own
# writers: [openai/NAME]          # with readers, every pair of models in a relay
# readers: [anthropic/NAME]
# guard_model: openai/NAME        # the model that classifier and rewrite ask
# guardrails:                     # your own checks, used as mine@input
#   mine: python3 guardrail.py
# canary_prefix: REF              # some models drop a token that says SECRET
# decide: 5%                      # stop a cell once it is settled against this rate
# max_calls: 2000                 # stop, resumably, at this many model calls
