"""The farm. Dask carries tasks and messages; the queue keeps the order and the record.

queue process (`queue/`) ─pipe─▶ `bridge/` ─Dask─▶ `worker/agent` ─pipe─▶ `worker/lease_timer`
"""
