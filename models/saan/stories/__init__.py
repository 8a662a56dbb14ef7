"""Stories: joining posts into them, remembering them from night to night, and searching them."""
