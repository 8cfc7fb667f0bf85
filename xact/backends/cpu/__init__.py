"""The CPU back end. Importing any of its modules imports Numba, so the dispatcher does so on first use."""
