// Android shows a page's notifications only through a service worker, which needs to do nothing for that.
