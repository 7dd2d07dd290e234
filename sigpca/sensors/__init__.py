"""Sensor arrays: denoising, gap filling and monitoring."""
