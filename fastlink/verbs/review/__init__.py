"""Records for people to judge: the cases of a review or an audit, their workbook, and one pair explained."""
