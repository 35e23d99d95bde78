title: Guestbook
