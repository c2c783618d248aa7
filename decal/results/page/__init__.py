"""A results folder's `index.html`: a summary for a client, and the review of its detections.

`thumbnails` cuts crops while the search runs, `content` gathers what the page shows, and `document`
writes it. The scripts in `static/` draw it, in a browser and in the notebook's widget alike.
"""
