"""Exports of the tools in which people label videos: BORIS, CVAT, ELAN and Label Studio."""
