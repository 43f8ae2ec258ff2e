"""`backtest`: going through a table period by period, with only what was known at the time.

`workflow.py` checks the arguments, and `plan.py` takes these steps:

| step | where |
|---|---|
| Lay out the periods, and what was known when each began. | `schedule.py` |
| Give the rows of any stretch of time, from memory or from a file. | `timeline.py` |
| Fit and recalibrate each period's models. | `models.py` |
| Score each period with them. | `run.py`, which keeps what `scores.py` describes |
| Measure each policy, in each period and in all together. | `judging/`, `top.py` |
| Compare the policies, and models of different ages. | `differences.py` |
| Tell a change in the rows from a gain that more rows bring. | `changes.py` |
| Find the periods in which a policy's level was far off. | `level.py` |
| Recommend a policy, and put that into words. | `verdict.py` |
| Name the periods that need a warning. | `diagnosis.py` |

`result.py` holds what is returned. Labels and counts take the same steps, and `outcomes.py` has
what differs between them.
"""
